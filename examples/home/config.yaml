# A small Hermes home to try memhub on: memhub --home examples/home status
memory:
  memory_enabled: true
  user_profile_enabled: true
