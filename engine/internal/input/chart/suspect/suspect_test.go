package suspect

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestValuesThatSuggestASecret(t *testing.T) {
	for want, all := range map[bool][]string{
		true: {
			`args: ["--token=abc"]`, `args: [--password, abc]`, `command: login --api-key abc`,
			`connection: "Server=db;User Id=sa;Password=abc;"`, `config: "[oauth]\nclient_secret = abc\n"`, `json: '{"apiKey": "abc"}'`,
			`headers: {Authorization: abc}`, `header: "Bearer Zq8vLm2Xw9c"`, `smtp: {pwd: abc}`, `credentials: {aws: {id: abc}}`,
			`url: "https://example.com/v1?access_token=abc"`, `url: "https://Zq8vLm2Xw9c@example.com/repo"`,
			`slack: "https://hooks.example.com/services/T0/B0/Zq8vLm2Xw9cZq8vLm2Xw9c"`,
			`id: eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln`, `seed: Zq8vLm2Xw9cPt4Hn7Bd1Kf5`, `seed: 9f86d081884c7d659a2feaa0c55ad015`,
		},
		false: {
			`args: [-v, --token-file=/etc/token, --tls-secret-name, web]`, `image: "example.com/team/web:1.2.3"`, `host: db.shop.svc.cluster.local`,
			`name: kube-prometheus-stack-operator-v2`, `class: WaitForFirstConsumerOrLater`, `secrets: {create: true, name: web}`,
			`oauth: {token_url: "https://example.com/token"}`, `auth: {enabled: true, existingSecret: db}`,
		},
	} {
		for _, values := range all {
			var tree map[string]any
			require.NoError(t, yaml.Unmarshal([]byte(values), &tree))
			assert.Equal(t, want, len(Paths(tree, nil)) > 0, values)
		}
	}
}
