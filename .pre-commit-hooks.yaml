# Lint needs the whole installation, not only the files that changed: a custom resource needs its CRD, and a Service
# its pods. So the hook takes no file names. It reads ./kx.yaml if there is one, and else searches the repository.
- id: kx-lint
  name: kx lint
  description: Check Kubernetes manifests as the API server would. pre-commit builds kx.
  entry: kx lint
  language: golang
  pass_filenames: false
  files: \.(ya?ml|json|star|py|ts|js|wasm|tpl|env)$
- id: kx-lint-system
  name: kx lint
  description: The same, with the kx that is on PATH.
  entry: kx lint
  language: system
  pass_filenames: false
  files: \.(ya?ml|json|star|py|ts|js|wasm|tpl|env)$
