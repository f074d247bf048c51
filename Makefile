VERSION    ?= $(shell git describe --tags --always --dirty 2>/dev/null)
BINDIR     ?= $(or $(shell go env GOBIN),$(firstword $(subst :, ,$(shell go env GOPATH)))/bin)
TAGS       ?=
TESTFLAGS  ?=
BENCHFLAGS ?=
WINE       ?= wine

# kx loads no Go plugin, and kustomize's support for them would keep the linker from dropping unused symbols.
NO_PLUGINS = kustomize_disable_go_plugin_support
# The profile cmd/kx/default.pgo has every library compiled once more, so only the program that people run is built with it.
export GOFLAGS := $(shell go env GOFLAGS) -tags=$(NO_PLUGINS) -pgo=off
PGO = auto

# WITH_TOOLS installs the pinned programs if they are missing, and puts them first on PATH for the command after it.
WITH_TOOLS = PATH="$$(go run ./internal/testing/tools)" &&
GO_TOOL    = go tool -modfile=internal/testing/tools/tools.mod
GO_TEST    = $(GO_TOOL) gotestsum --format-hide-empty-pkg -- -vet=off

.PHONY: build install demo tools test race race-build race-core wasmtime lint faults convergence life operators windows oldest bench growth pgo generate check-interpreters clean

build:
	go build -pgo=$(PGO) -tags '$(NO_PLUGINS),$(TAGS)' -ldflags '$(if $(VERSION),-X main.version=$(VERSION))' -o bin/kx ./cmd/kx

# The link makes it a kubectl plugin.
install: build
	install -d '$(DESTDIR)$(BINDIR)'
	install bin/kx '$(DESTDIR)$(BINDIR)/kx'
	ln -sf kx '$(DESTDIR)$(BINDIR)/kubectl-kx'

demo: PGO = off
demo: build
	GOOS=wasip1 GOARCH=wasm go build -o examples/demo/mirror.wasm ./examples/transforms/go
	PATH="$(CURDIR)/bin:$$PATH" go run ./internal/testing/controlplane/up sh examples/demo/run.sh

tools:
	@$(WITH_TOOLS) echo "export PATH='$$PATH'"

# gotestsum ends with each test that skipped or failed, and its reason. `make lint` does the vetting. The conformance
# tests run one at a time, so they start first.
test:
	$(WITH_TOOLS) $(GO_TEST) -timeout 30m $(TESTFLAGS) ./wasm/conformance ./...

# wazero's compiler stays uninstrumented, since the detector makes it ten times slower on each guest. Only packages that
# do not synchronise may be left out: the rest share generic code with the whole program, and would cause false reports.
COMPILER = github.com/tetratelabs/wazero/internal/engine/wazevo
RACE_ENV = GOFLAGS="$$GOFLAGS -gcflags=$(COMPILER)/ssa=-race=false -gcflags=$(COMPILER)/backend/...=-race=false"
RACE     = $(RACE_ENV) GORACE=atexit_sleep_ms=0 $(GO_TEST) -race -timeout 2h $(TESTFLAGS)
race:
	$(WITH_TOOLS) $(RACE) ./...

race-build:
	$(RACE_ENV) GOGC=300 go build -race ./engine/... ./cmd/kx/...

# What CI has the time for: the packages in which goroutines share state, and the binary's runs that have the most of them.
race-core:
	$(WITH_TOOLS) $(RACE) ./engine/internal/change/apply ./engine/internal/change/planner ./engine/internal/cluster/installation \
		./engine/internal/cluster/kube ./engine/internal/input/chart ./engine/internal/input/fetch ./engine/internal/pipeline
	$(WITH_TOOLS) $(RACE) ./wasm -run 'RepliesComeBack|InstancesShare|CallerCanStop'
	$(WITH_TOOLS) $(RACE) ./e2e \
		-run 'SeveralClusters|FailureSkips|Interrupt|SecondRunWaits|LosesIts|HooksRunByPhase|LostWatches|StallIsExplained|OperatorWithFinalizers'

wasmtime: WASMTIME_PACKAGES ?= ./wasm/...
wasmtime:
	$(WITH_TOOLS) $(GO_TEST) -tags $(NO_PLUGINS),wasmtime $(TESTFLAGS) $(WASMTIME_PACKAGES)

lint:
	$(WITH_TOOLS) golangci-lint run

faults: SEEDS ?= 200
faults: RESTARTS ?= 10
faults:
	go test -count 1 -timeout 2h -v ./e2e -run '^TestFaults' -fault-seeds $(SEEDS) -restart-seeds $(RESTARTS)

convergence: SEEDS ?= 2000
convergence:
	go test -count 1 -timeout 4h -v ./e2e/convergence -seeds $(SEEDS)

life: SEEDS ?= 2000
life: SERVER_SEEDS ?= 20
life:
	GOGC=400 go test -count 1 -timeout 2h -parallel 6 -v ./engine/internal/lifetest -seeds $(SEEDS) -server-seeds $(SERVER_SEEDS)

operators:
	go build -C internal/testing/operators -o '$(CURDIR)/bin/operators/' ./cert-manager tool
	go test -count 1 -timeout 30m -v ./e2e -run '^TestRealOperators' -operators '$(CURDIR)/bin/operators'

# The overrides keep Wine from fetching its .NET and its browser when it first starts.
windows: export WINEDLLOVERRIDES = mscoree,mshtml=
windows: export WINEDEBUG ?= -all
windows: FOR_WINDOWS = CGO_ENABLED=0 GOOS=windows GOARCH=amd64
windows:
	$(FOR_WINDOWS) go test -vet=off -count 1 -timeout 30m -v -exec '$(WINE)' ./cmd/kx ./internal/atomicfile
	$(FOR_WINDOWS) go build -o bin/kx.exe ./cmd/kx
	go test -vet=off -count 1 -timeout 30m -v ./e2e -run '^TestWindows' -wine '$(WINE)' -windows-kx '$(CURDIR)/bin/kx.exe'

# The main end-to-end tests, by how their names start: one or two for each thing that kx does to a cluster.
MAIN_TESTS = \
	ApplyIsServerSide AFailureSkips UserWithRightsInOne InterruptSays PlanShowsFields InvalidInputWrites DiscoveryDecides \
	PruneRunsLast CascadeOverOthers OwnNamespaceGoes DeleteFollows OperatorWithFinalizers TwoLevelInstallWithNo \
	CRDUpgradeAnd InventoryIsAn SecondRunWaits ConflictNames ClientSideApplyIs ImmutableChangeNeeds EveryFormOfWaitFor \
	HopelessStates DriftNames DriftIsFound SavedPlanRuns StalePlan TheWholeNight GeneratedValuesAre HooksRunByPhase \
	ImportAndAdopt SecretValuesAreMaskedBut UpdateEndsAs UnknownFieldThatAnApply UnknownFieldFailsThe AllMissingRights \
	LoadBalancerAddress DatabaseComesBack
oldest:
	$(WITH_TOOLS) servers="$$(go run ./internal/testing/tools -oldest)" && KUBEBUILDER_ASSETS="$$servers" \
		$(GO_TEST) -count 1 -timeout 30m ./e2e -run "^Test($$(echo $(MAIN_TESTS) | tr ' ' '|'))" $(TESTFLAGS)

bench: bin/kubeconform
	$(WITH_TOOLS) PATH="$$PATH:$(CURDIR)/bin" go run ./internal/testing/bench $(BENCHFLAGS)

growth:
	go run ./internal/testing/bench -rows 'growth-*' -runs 3 $(BENCHFLAGS)

# Renews the profile, from those rows of the benchmark that generate their input.
pgo: export GOFLAGS += -trimpath
pgo: bin/kubeconform
	$(WITH_TOOLS) profiles="$$(mktemp -d)" && PATH="$$PATH:$(CURDIR)/bin" KX_PROFILE_DIR="$$profiles" go run ./internal/testing/bench \
		-rows first-step,lint,no-change,sensitive,scale-render,scale-lint -peers '' -runs 3 > /dev/null && \
		go tool pprof -proto -output cmd/kx/default.pgo "$$profiles"/* && rm -r "$$profiles"

bin/kubeconform:
	GOBIN='$(CURDIR)/bin' go install -ldflags '-X main.version=v0.8.0' github.com/yannh/kubeconform/cmd/kubeconform@v0.8.0

generate:
	$(WITH_TOOLS) go generate ./...

# Builds the checked-in interpreters again, and fails if their bytes differ.
check-interpreters:
	$(WITH_TOOLS) go run ./transforms/internal/generate -check transforms/starlark transforms/javascript transforms/python

clean:
	rm -rf bin dist examples/demo/mirror.wasm
