"""The routes behind memhub's tab in Hermes's dashboard. The page itself is in the shim."""
