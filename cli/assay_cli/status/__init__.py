"""What `assay status` asks a daemon, and how it shows the answers."""
