"""Files in and out: decoding, the grey scale, folders, lists and safe writing."""
