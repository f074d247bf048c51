apiVersion: kx/v1
kind: Project
sources:
  - name: app
    path: app.yaml
checks:
  - use: ./pinned-images.star
    with: {registries: [registry.example.com]}
  - use: ./disruption-budgets.star
