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

func TestSharedDomainMakesNoGroupsAlike(t *testing.T) {
	known := []string{"demo.example.com", "monitoring.coreos.com"}
	for group, want := range map[string]string{
		"mesh.example.com": "", "dmeo.example.com": "demo.example.com", "demo.exmaple.com": "demo.example.com",
		"monitering.coreos.com": "monitoring.coreos.com",
	} {
		got, _ := Group(group, known)
		assert.Equal(t, want, got, group)
	}
}
