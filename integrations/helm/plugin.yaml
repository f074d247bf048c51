# kx as a Helm 4 post-renderer. It runs the kx that is on PATH; see docs/integrations.md.
apiVersion: v1
type: postrenderer/v1
name: kx
version: 0.1.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: kx
      args: [post-render]
