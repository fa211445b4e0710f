name: memhub
version: 0.1.0
kind: standalone
description: Notes, skills and any other memory provider, all at once
license: MIT
requires_hermes: ">=0.13"
provides_hooks:
  - pre_gateway_dispatch
  - transform_llm_output
