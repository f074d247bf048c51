package nearest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMatch(t *testing.T) {
	candidates := []string{"name", "namespace", "containers", "imagePullPolicy", "env", "ip", "port", "ports", "replicas"}
	for word, want := range map[string]string{
		"naem":              "name",
		"container":         "containers",
		"imagepullpolicy":   "imagePullPolicy",
		"image_pull_policy": "imagePullPolicy",
		"IP":                "ip",
		"envs":              "env",
		"ports":             "ports",
		"portz":             "port",
		"replica":           "replicas",
		"id":                "",
		"image":             "",
		"":                  "",
		"näme":              "name",
	} {
		got, ok := Match(word, candidates)
		assert.Equal(t, want, got, word)
		assert.Equal(t, want != "", ok, word)
	}
}
