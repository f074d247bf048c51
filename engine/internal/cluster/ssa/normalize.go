package ssa

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

var serverMetadata = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	"selfLink", "managedFields",
}

// Normalize normalises body in place. crdSchema is the openAPIV3Schema of a custom resource, or nil for a built-in kind.
func Normalize(body, crdSchema map[string]any) { normalize(body, crdSchema, true) }

// NormalizeFrom is Normalize for a body that was just decoded from source. Most have no null, which saves a walk over them.
func NormalizeFrom(source object.JSON, body, crdSchema map[string]any) {
	normalize(body, crdSchema, bytes.Contains(source, []byte("null")))
}

func normalize(body, crdSchema map[string]any, mayHaveNulls bool) {
	apiVersion, _ := body["apiVersion"].(string)
	group, _, _ := strings.Cut(apiVersion, "/")
	kind, _ := body["kind"].(string)
	metadata := child(body, "metadata")
	var textMaps []string
	if crdSchema == nil {
		textMaps = textMapsOf(group, kind)
	}
	delete(body, "metadata")
	delete(body, "status")
	if mayHaveNulls {
		dropNulls(body, crdSchema, textMaps)
	}
	if metadata != nil {
		cleanMetadata(metadata)
		body["metadata"] = metadata
	}

	switch group + "/" + kind {
	case "v1/Secret":
		foldStringData(body)
	case "apps/Deployment":
		dropEntry(metadata, "annotations", "deployment.kubernetes.io/revision")
	case "batch/Job":
		dropGeneratedSelector(body)
	case "rbac.authorization.k8s.io/ClusterRole":
		// The aggregation controller owns the rules.
		if body["aggregationRule"] != nil {
			delete(body, "rules")
		}
	case "apiextensions.k8s.io/CustomResourceDefinition":
		dropPlaceholderBundle(child(body, "spec", "conversion", "webhook", "clientConfig"))
	case "apiregistration.k8s.io/APIService":
		dropPlaceholderBundle(child(body, "spec"))
	case "admissionregistration.k8s.io/MutatingWebhookConfiguration",
		"admissionregistration.k8s.io/ValidatingWebhookConfiguration":
		webhooks, _ := body["webhooks"].([]any)
		for _, webhook := range webhooks {
			dropPlaceholderBundle(child(webhook, "clientConfig"))
		}
	}
}

func child(node any, keys ...string) map[string]any {
	current, _ := node.(map[string]any)
	for _, key := range keys {
		current, _ = current[key].(map[string]any)
	}
	return current
}

func cleanMetadata(metadata map[string]any) {
	for _, key := range serverMetadata {
		delete(metadata, key)
	}
	dropNulls(metadata, nil, metadataTextMaps)
	dropEntry(metadata, "annotations", annotation.LastAppliedKey)
}

// dropEntry removes keys from the map at parent[field], and the map once that empties it.
func dropEntry(parent map[string]any, field string, keys ...string) {
	entries := child(parent, field)
	if len(entries) == 0 {
		return
	}
	for _, key := range keys {
		delete(entries, key)
	}
	if len(entries) == 0 {
		delete(parent, field)
	}
}

var metadataTextMaps = []string{"labels", "annotations"}

// textMapsOf names the fields of a built-in kind that map names to strings.
func textMapsOf(group, kind string) []string {
	switch group + "/" + kind {
	case "v1/ConfigMap", "v1/Secret":
		return []string{"data", "binaryData", "stringData"}
	case "v1/Service":
		return []string{"selector"}
	case "storage.k8s.io/StorageClass":
		return []string{"parameters"}
	}
	if kinds.PodSpecPath(strings.TrimPrefix(group, "v1"), kind) != nil {
		return podTextMaps
	}
	return selectorTextMaps
}

var (
	selectorTextMaps = []string{"matchLabels"}
	podTextMaps      = []string{"labels", "annotations", "matchLabels", "nodeSelector", "volumeAttributes"}
)

// dropNulls removes null map values, except where the schema makes null a value of its own. In the maps that textMaps
// names, it reads a key without a value as the server does: as an empty string.
func dropNulls(node any, schema map[string]any, textMaps []string) {
	switch node := node.(type) {
	case []any:
		items := child(schema, "items")
		if items == nil && preservesUnknown(schema) {
			return
		}
		for _, item := range node {
			dropNulls(item, items, textMaps)
		}
	case map[string]any:
		for key, value := range node {
			field := child(schema, "properties", key)
			if field == nil {
				field = child(schema, "additionalProperties")
			}
			switch entries, isMap := value.(map[string]any); {
			case field == nil && preservesUnknown(schema):
			case isMap && slices.Contains(textMaps, key):
				for name, entry := range entries {
					if entry == nil {
						entries[name] = ""
					}
				}
			case value != nil:
				dropNulls(value, field, textMaps)
			case field["nullable"] != true:
				delete(node, key)
			}
		}
	}
}

func preservesUnknown(schema map[string]any) bool {
	return schema["x-kubernetes-preserve-unknown-fields"] == true || schema["additionalProperties"] == true
}

// foldStringData moves values to where the server stores them; otherwise a removed key would stay for ever.
// A value of the wrong type stays in place for validation to report.
func foldStringData(secret map[string]any) {
	plain := child(secret, "stringData")
	data := child(secret, "data")
	if plain == nil || (data == nil && secret["data"] != nil) {
		return
	}
	for key, value := range plain {
		text, ok := value.(string)
		if !ok {
			continue
		}
		if data == nil {
			data = map[string]any{}
			secret["data"] = data
		}
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
		delete(plain, key)
	}
	if len(plain) == 0 {
		delete(secret, "stringData")
	}
}

// dropGeneratedSelector removes the selector and labels that tie an exported Job to its old UID.
func dropGeneratedSelector(job map[string]any) {
	spec := child(job, "spec")
	if spec["manualSelector"] == true {
		return
	}
	uidLabels := []string{"controller-uid", "batch.kubernetes.io/controller-uid"}
	dropEntry(child(job, "metadata"), "labels", uidLabels...)
	dropEntry(child(spec, "template", "metadata"), "labels", uidLabels...)
	if selector := child(spec, "selector"); len(selector) > 0 {
		dropEntry(selector, "matchLabels", uidLabels...)
		if len(selector) == 0 {
			delete(spec, "selector")
		}
	}
}

// dropPlaceholderBundle leaves a caBundle that holds no certificate to whatever injects the real one.
func dropPlaceholderBundle(config map[string]any) {
	encoded, ok := config["caBundle"].(string)
	if !ok {
		return
	}
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	if block, _ := pem.Decode(decoded); err != nil || block == nil {
		delete(config, "caBundle")
	}
}
