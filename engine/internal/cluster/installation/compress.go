package installation

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
)

// maxUncompressed bounds what a stored Secret may grow to when it is read.
const maxUncompressed = 256 << 20

func compress(text []byte) []byte {
	// The level is valid, and writes to a buffer do not fail.
	var compressed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed)
	_, _ = writer.Write(text)
	_ = writer.Close()
	return compressed.Bytes()
}

func decompress(compressed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	// Reading to the end verifies the checksum.
	text, err := io.ReadAll(io.LimitReader(reader, maxUncompressed+1))
	if len(text) > maxUncompressed {
		return nil, fmt.Errorf("it is larger than %d MiB", maxUncompressed>>20)
	}
	return text, err
}

func decode(compressed []byte, record any) error {
	text, err := decompress(compressed)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, record)
}
