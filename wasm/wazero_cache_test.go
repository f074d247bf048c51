package wasm

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

// wazero_cache.go relies on how wazero names and lays out its cache files, which wazero does not promise. If that
// changed, kx would only get slower, or check less of a file, and no other test would say why.
func TestWazeroCacheLayoutIsAsExpected(t *testing.T) {
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("wazero has no compiler here, and so no cache")
	}
	const advice = "wazero's cache has changed: adapt wazero_cache.go"
	module, dir := assemble(t, greeter), t.TempDir()
	require.True(t, greet(t, "wazero", dir, module))
	require.False(t, greet(t, "wazero", dir, module), "%s, since the hollow copy no longer finds the real code", advice)

	entry := openEntry(dir, cacheKey("wazero", module))
	info, _ := entry.info()
	paths := machineCode(entry)
	require.Len(t, paths, 1, advice)
	file, err := os.ReadFile(paths[0])
	require.NoError(t, err)
	rest := file
	take := func(n int) []byte {
		require.LessOrEqual(t, n, len(rest), advice)
		rest = rest[n:]
		return file[len(file)-len(rest)-n:][:n]
	}

	require.Equal(t, "WAZEVO", string(take(6)), advice)
	take(int(take(1)[0])) // wazero's version
	require.EqualValues(t, info.Functions, binary.LittleEndian.Uint32(take(4)), advice)
	take(8 * info.Functions) // where each starts
	codeSize := binary.LittleEndian.Uint64(take(8))
	require.LessOrEqual(t, len(file)-len(rest), sealMargin+8*info.Functions, "%s, since the seal misses part of the head", advice)
	code := take(int(codeSize))
	require.LessOrEqual(t, len(rest), sealMargin, "%s, since the seal misses part of the tail", advice)
	require.Equal(t, crc32.Checksum(code, crc32.MakeTable(crc32.Castagnoli)), binary.LittleEndian.Uint32(take(4)),
		"%s, since nothing checks the code itself", advice)
}
