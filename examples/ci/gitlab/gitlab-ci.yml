# Copy this to .gitlab-ci.yml. KX_IMAGE must have kx, git and curl; the image of ../argocd/Dockerfile has them.
stages: [check, plan, apply]

default:
  image: $KX_IMAGE
  # The runner's checkout belongs to another user than the image's.
  before_script:
    - git config --global --add safe.directory "$CI_PROJECT_DIR"

.on-merge-requests: &on-merge-requests
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"

# One job for each environment of kx.yaml. For a project that has none, delete this `parallel` and set `name` to production.
.each-environment: &each-environment
  parallel:
    matrix:
      - KX_ENV: [staging, prod]
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: kx-$KX_ENV

lint:
  <<: *on-merge-requests
  stage: check
  script:
    - kx lint . --kube-version 1.34 -o junit > kx-lint.xml
  artifacts:
    when: always
    reports:
      junit: kx-lint.xml

# Shows what a merge request changes in every environment, with no cluster.
review:
  <<: *on-merge-requests
  stage: check
  script:
    - git fetch --quiet --depth 1 origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - kx plan --against "$CI_MERGE_REQUEST_DIFF_BASE_SHA" -o html > plan.html 2> /dev/null || true
    - kx plan --against "$CI_MERGE_REQUEST_DIFF_BASE_SHA" -o markdown > plan.md
  # This runs after a new lint error too. KX_GITLAB_TOKEN is a project access token with the scope api.
  after_script:
    - |
      if [ -s plan.md ] && [ -n "${KX_GITLAB_TOKEN:-}" ]; then
        curl --fail --silent --show-error --output /dev/null --header "PRIVATE-TOKEN: $KX_GITLAB_TOKEN" --data-urlencode body@plan.md \
          "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
  artifacts:
    when: always
    expose_as: kx plan
    paths: [plan.html]

# KUBECONFIG, of the type File, and KX_PLAN_KEY are protected variables, each scoped to its environment.
plan:
  <<: *each-environment
  stage: plan
  environment:
    name: $KX_ENV
    action: prepare
  script:
    - kx plan ${KX_ENV:+--env "$KX_ENV"} --out "kx-$KX_ENV.plan"
  artifacts:
    paths: ["*.plan"]
    expire_in: 2 weeks

# Applies the very plan that the job above showed, once someone starts it.
apply:
  <<: *each-environment
  stage: apply
  when: manual
  environment:
    name: $KX_ENV
  script:
    - kx apply ${KX_ENV:+--env "$KX_ENV"} --plan "kx-$KX_ENV.plan" --yes
