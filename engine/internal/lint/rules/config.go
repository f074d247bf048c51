package rules

import (
	"encoding/base64"
	"encoding/json"
	"strings"
)

const maxDataBytes = 1 << 20

func configRules() ruleTable {
	return ruleTable{
		"v1.ConfigMap":      {whole: configMap},
		"v1.ServiceAccount": {"secrets": each(present("name"))},
		"v1.Secret":         {whole: all(secretData, secretType)},
	}
}

func (n *node) decoded() []byte {
	data, _ := base64.StdEncoding.DecodeString(n.str())
	return data
}

func configMap(obj *node) {
	size := 0
	for _, entry := range obj.at("data").entries() {
		dataKey(entry.asKey())
		size += len(entry.str())
	}
	for _, entry := range obj.at("binaryData").entries() {
		dataKey(entry.asKey())
		size += len(entry.decoded())
		if obj.at("data", entry.key).set() {
			entry.errorf(ruleDuplicate, "%s is a key of data too; keep one", quote(entry.key))
		}
	}
	dataFits(obj, size)
}

// secretData reads data alone, since normalising has moved stringData there.
func secretData(obj *node) {
	size := 0
	for _, entry := range obj.at("data").entries() {
		dataKey(entry.asKey())
		size += len(entry.decoded())
	}
	dataFits(obj, size)
}

func dataFits(obj *node, size int) {
	if size > maxDataBytes {
		obj.at("data").errorf(ruleSize, "the values hold %d bytes, and a %s holds at most 1 MiB; split it", size, obj.id.Kind)
	}
}

func secretType(secret *node) {
	kind, data := secret.at("type"), secret.at("data")
	has := func(key string) bool { return data.at(key).set() || secret.at("stringData", key).set() }
	needs := func(what string, present bool) {
		if !present && !data.explained() {
			kind.errorf(ruleRequired, "a Secret of this type needs %s; add what is missing, or use the type Opaque", what)
		}
	}
	switch kind.str() {
	case "kubernetes.io/tls":
		needs("the keys tls.crt and tls.key", has("tls.crt") && has("tls.key"))
	case "kubernetes.io/basic-auth":
		needs("the key username or password", has("username") || has("password"))
	case "kubernetes.io/ssh-auth":
		needs("a value for the key ssh-privatekey", !data.at("ssh-privatekey").empty())
	case "kubernetes.io/service-account-token":
		const account = "kubernetes.io/service-account.name"
		needs("the annotation "+account, !secret.at("metadata", "annotations", account).empty())
	case "kubernetes.io/dockerconfigjson", "kubernetes.io/dockercfg":
		config := data.at("." + strings.TrimPrefix(kind.str(), "kubernetes.io/"))
		needs("the key "+config.key, has(config.key))
		if config.set() && json.Unmarshal(config.decoded(), &map[string]any{}) != nil {
			config.errorf(ruleValue, "the value is not a JSON object; use the content of a Docker config file")
		}
	}
}
