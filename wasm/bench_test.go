//go:build unix

package wasm

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/kx-engine/kx/internal/scaffold"
	"github.com/kx-engine/kx/internal/testing/testenv"
	"github.com/kx-engine/kx/transforms/starlark"
)

// cpuTime is what work costs this process. It varies less than real time on a busy machine.
func cpuTime(work func()) time.Duration {
	var before, after syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &before)
	work()
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &after)
	return time.Duration(after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano())
}

func deployments(count int) (objects [][]byte) {
	for i := range count {
		objects = append(objects, fmt.Appendf(nil, `{"apiVersion":"apps/v1","kind":"Deployment",`+
			`"metadata":{"name":"app-%d","namespace":"shop","labels":{"app":"app-%[1]d","tier":"web"}},`+
			`"spec":{"replicas":2,"selector":{"matchLabels":{"app":"app-%[1]d"}},"template":{"metadata":{"labels":{"app":"app-%[1]d"}},`+
			`"spec":{"containers":[{"name":"main","image":"docker.io/library/nginx:1.27","ports":[{"containerPort":8080,"name":"http"}],`+
			`"env":[{"name":"A","value":"one"},{"name":"B","value":"two"}],"resources":{"requests":{"cpu":"100m","memory":"128Mi"}},`+
			`"readinessProbe":{"httpGet":{"path":"/healthz","port":8080}}}]}}}}`, i))
	}
	return objects
}

// example builds the example transform of a language, and returns it with its header line.
func example(b *testing.B, name string) (module, header []byte) {
	language, err := scaffold.Find(name)
	require.NoError(b, err)
	dir := filepath.Join(b.TempDir(), name)
	require.NoError(b, language.Write(dir, scaffold.Types{}))
	if language.Tool != "" {
		testenv.Need(b, language.Tool)
		require.NoError(b, language.Build(b.Context(), dir, os.Stderr))
	}
	module, err = os.ReadFile(language.Step(dir))
	require.NoError(b, err)
	config := []byte("{}")
	if language.Tool == "" {
		_, config, err = starlark.Prepare("transform.star", module, config)
		require.NoError(b, err)
		module = starlark.Module()
	}
	return module, fmt.Appendf(nil, `{"config":%s}`, config)
}

// BenchmarkMetering compares a busy guest in the sandbox with the same module on plain wazero, which has no limits.
// The two take turns, and the best time of each counts.
func BenchmarkMetering(b *testing.B) {
	for _, name := range scaffold.Names() {
		b.Run(name, func(b *testing.B) {
			module, header := example(b, name)
			objects := deployments(shareSize)
			guest, runPlain := load(b, newSandbox(b, Config{Runtime: "wazero"}), module), plainWazero(b, module)
			metered, plain := time.Hour, time.Hour
			for b.Loop() {
				plain = min(plain, cpuTime(func() { runPlain(header, objects) }))
				metered = min(metered, cpuTime(func() {
					j, err := guest.begin(b.Context(), Limits{})
					require.NoError(b, err)
					defer j.end()
					talk := newConversation(header, objects)
					require.NoError(b, errors.Join(j.execute(j.deadline, 0, talk, talk).cause, talk.finish()))
				}))
			}
			b.ReportMetric(float64(plain.Microseconds())/1000, "plain-cpu-ms")
			b.ReportMetric(float64(metered)/float64(plain), "metered/plain")
		})
	}
}

func plainWazero(b *testing.B, module []byte) func(header []byte, objects [][]byte) {
	if unzipped, err := gzip.NewReader(bytes.NewReader(module)); err == nil {
		module, err = io.ReadAll(unzipped)
		require.NoError(b, err)
	}
	runtime := wazero.NewRuntimeWithConfig(b.Context(), wazero.NewRuntimeConfig().WithCoreFeatures(wazeroFeatures))
	b.Cleanup(func() { _ = runtime.Close(b.Context()) })
	wasi_snapshot_preview1.MustInstantiate(b.Context(), runtime)
	compiled, err := runtime.CompileModule(b.Context(), module)
	require.NoError(b, err)
	return func(header []byte, objects [][]byte) {
		ctx, release := withLinearMemory(b.Context(), DefaultMemory)
		defer release()
		talk := newConversation(header, objects)
		_, err := runtime.InstantiateModule(ctx, compiled, wazero.NewModuleConfig().WithName("").WithStdin(talk).WithStdout(talk))
		require.NoError(b, err)
		require.NoError(b, talk.finish())
	}
}

// BenchmarkGuests measures a cold load, a warm load with one object, and 10,000 objects.
func BenchmarkGuests(b *testing.B) {
	objects := deployments(10_000)
	for _, name := range []string{"go", "rust", "starlark"} {
		for _, runtime := range runtimes() {
			b.Run(name+"/"+runtime, func(b *testing.B) {
				module, header := example(b, name)
				config := Config{Runtime: runtime, CacheDir: b.TempDir()}
				run := func(objects [][]byte) time.Duration {
					return cpuTime(func() {
						_, err := load(b, newSandbox(b, config), module).RunEach(b.Context(), header, objects, Limits{})
						require.NoError(b, err)
					})
				}
				cold, warm, many := run(objects[:1]), time.Hour, time.Hour
				for b.Loop() {
					warm, many = min(warm, run(objects[:1])), min(many, run(objects))
				}
				b.ReportMetric(float64(cold.Milliseconds()), "cold-cpu-ms")
				b.ReportMetric(float64(warm.Milliseconds()), "warm-cpu-ms")
				b.ReportMetric(float64(many.Milliseconds()), "10000-cpu-ms")
			})
		}
	}
}

// BenchmarkOvershoot measures how long after its deadline the worst of the endless guests ends.
func BenchmarkOvershoot(b *testing.B) {
	const timeout = 100 * time.Millisecond
	for _, runtime := range runtimes() {
		b.Run(runtime, func(b *testing.B) {
			s, worst := newSandbox(b, Config{Runtime: runtime}), time.Duration(0)
			for b.Loop() {
				for _, fields := range endless {
					guest := load(b, s, assemble(b, fields))
					began := time.Now()
					_, err := guest.Run(b.Context(), nil, Limits{Timeout: timeout})
					require.EqualError(b, err, overTime)
					worst = max(worst, time.Since(began)-timeout)
				}
			}
			b.ReportMetric(float64(worst.Milliseconds()), "worst-ms")
		})
	}
}
