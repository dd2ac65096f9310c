"""The local web application: pages, and a JSON API."""
