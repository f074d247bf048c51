apiVersion: kx/v1
kind: Project
name: platform
namespace: default
vars:
  replicas: 1
  tier: test
  password:
sensitive: [password]
environments:
  dev:
    context: dev
    vars: {password: not-a-real-secret}
  prod-eu:
    context: prod-eu
    vars: {replicas: 3, tier: production}
    varFiles: [secrets/prod.enc.yaml]
  prod-us:
    context: prod-us
    vars: {replicas: 2, tier: production}
    varFiles: [secrets/prod.enc.yaml]
include: [mesh]
sources:
  - name: shop
    dependsOn: [mesh]
    helm:
      chart: ./shop
      values:
        replicas: ${replicas}
        password: ${password}
  - name: debug
    path: debug.yaml
    environments: [dev]
transforms:
  - use: ./tier.star
    select: {kind: Deployment}
    with: {tier: "${tier}"}
