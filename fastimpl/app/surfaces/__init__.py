"""Jobs that ask what each place in a picture is like."""
