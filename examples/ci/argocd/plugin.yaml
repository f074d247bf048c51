apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: kx
spec:
  discover:
    fileName: ./kx.yaml
  generate:
    command: [sh, -c]
    args:
      # An Application's plugin.env entry KX_VARS, such as "env=prod replicas=3", sets the project's variables.
      - |
        set -f --
        for pair in ${ARGOCD_ENV_KX_VARS:-}; do set -- "$@" --var "$pair"; done
        exec kx render "$@"
