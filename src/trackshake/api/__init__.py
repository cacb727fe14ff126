"""The public functions. Each joins the packages below for one command."""
