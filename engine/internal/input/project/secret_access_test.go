package project

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecretAccess(t *testing.T) {
	p := &Project{
		ReadSecrets: []string{"billing/api-key", "certs/*", "team-?/?"},
		Sources:     []Source{{Helm: &Chart{Namespace: "db"}}, {Namespace: "included"}},
	}
	for read, permitted := range map[[2]string]bool{
		{"shop", "*"}: true, {"db", "a"}: true, {"included", "a"}: true, {"billing", "api-key"}: true, {"certs", "*"}: true, {"team-a", "b"}: true,
		{"billing", "other"}: false, {"billing", "*"}: false, {"*", "*"}: false, {"team-a", "*"}: false, {"default", "a"}: false,
	} {
		assert.Equal(t, permitted, p.SecretAccess("shop").Check(read[0], read[1]) == nil, read)
	}
}
