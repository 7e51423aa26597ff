# See docs/policies.md, and docker/envoy/policies.yaml for a gateway's domains.
default_policy: standard
policies:
  standard:
    limits:
      - {name: tpm, tokens: 1000, window: 1m}
