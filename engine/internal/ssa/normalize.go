package ssa

import (
	"encoding/base64"
	"encoding/pem"
	"strings"

	"github.com/kx-engine/kx/engine/internal/graph/annotation"
)

var serverMetadata = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	"selfLink", "managedFields",
}

// Normalize normalises body in place. crdSchema is the openAPIV3Schema of a custom resource, or nil for a built-in kind.
func Normalize(body, crdSchema map[string]any) {
	metadata := child(body, "metadata")
	delete(body, "metadata")
	delete(body, "status")
	dropNulls(body, crdSchema)
	if metadata != nil {
		cleanMetadata(metadata)
		body["metadata"] = metadata
	}

	apiVersion, _ := body["apiVersion"].(string)
	group, _, _ := strings.Cut(apiVersion, "/")
	kind, _ := body["kind"].(string)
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
	dropNulls(metadata, nil)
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

// dropNulls removes null map values, except where the schema makes null a value of its own.
func dropNulls(node any, schema map[string]any) {
	switch node := node.(type) {
	case []any:
		items := child(schema, "items")
		if items == nil && preservesUnknown(schema) {
			return
		}
		for _, item := range node {
			dropNulls(item, items)
		}
	case map[string]any:
		for key, value := range node {
			field := child(schema, "properties", key)
			if field == nil {
				field = child(schema, "additionalProperties")
			}
			switch {
			case field == nil && preservesUnknown(schema):
			case value != nil:
				dropNulls(value, field)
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
		if dropEntry(selector, "matchLabels", uidLabels...); len(selector) == 0 {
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
