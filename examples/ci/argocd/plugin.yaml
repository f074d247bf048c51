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
      # An Application's plugin.env sets two things. KX_ENV picks one of the project's environments, and KX_VARS, such as
      # "tier=gold replicas=3", sets its variables.
      - |
        set -f --
        for pair in ${ARGOCD_ENV_KX_VARS:-}; do set -- "$@" --var "$pair"; done
        if [ -n "${ARGOCD_ENV_KX_ENV:-}" ]; then set -- "$@" --env "$ARGOCD_ENV_KX_ENV"; fi
        exec kx render "$@"
