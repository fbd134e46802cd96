"""This package converts trained and third-party models into what the daemon runs, and checks each conversion."""
