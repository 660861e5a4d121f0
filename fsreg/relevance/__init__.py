"""The sources that say which features matter: tables of results, and earlier runs."""
