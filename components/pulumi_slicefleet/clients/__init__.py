"""The one client of Google's APIs, and the one of Kubernetes'. No Pulumi is imported here."""
