"""The application: files in, stores, estimators and the command line. It runs on either package."""
