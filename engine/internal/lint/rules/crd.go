package rules

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// checkCRD runs the server's own validation of a new CRD.
func (n *node) checkCRD() {
	if slices.ContainsFunc(n.remarks, func(r remark) bool { return r.rule == ruleType }) {
		return // it would not decode
	}
	var external apiextensionsv1.CustomResourceDefinition
	var crd apiextensions.CustomResourceDefinition
	err := decode(n.value, &external)
	if err == nil {
		apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(&external)
		err = apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(&external, &crd, nil)
	}
	if err != nil {
		n.at("spec", "versions").errorf(ruleCRD, "the server cannot read this schema: %v", err)
		return
	}
	crd.Namespace = "" // apply clears it
	for _, e := range crdvalidation.ValidateCustomResourceDefinition(context.Background(), &crd) {
		// Other checks cover most metadata, and the rest are fields that the server derives.
		derived := e.Field == "spec.version" || strings.HasPrefix(e.Field, "status.")
		isName := e.Field == "metadata.name" || e.Field == "metadata.generateName"
		if derived || strings.HasPrefix(e.Field, "metadata.") && !isName && !strings.Contains(e.Field, "api-approved") {
			continue
		}
		at := n.resolve(asWritten(e.Field))
		at.errorf(ruleCRD, "%s", at.describe(e))
	}
}

func decode(value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// asWritten maps a path in the server's internal form of a CRD, which hoists what all versions share, to v1.
func asWritten(path string) string {
	for internal, v1 := range map[string]string{
		"spec.validation":                          "spec.versions[0].schema",
		"spec.subresources":                        "spec.versions[0].subresources",
		"spec.additionalPrinterColumns":            "spec.versions[0].additionalPrinterColumns",
		"spec.selectableFields":                    "spec.versions[0].selectableFields",
		"spec.conversion.webhookClientConfig":      "spec.conversion.webhook.clientConfig",
		"spec.conversion.conversionReviewVersions": "spec.conversion.webhook.conversionReviewVersions",
	} {
		if rest, ok := strings.CutPrefix(path, internal); ok {
			path = v1 + rest
		}
	}
	return strings.Replace(path, "].JSONPath", "].jsonPath", 1)
}

// resolve follows a path as the server's libraries print it. They do not quote keys that have dots, so the keys that
// are there decide where one ends.
func (n *node) resolve(path string) *node {
	if path == "<nil>" {
		return n
	}
	for path = strings.TrimPrefix(path, "."); path != ""; path = strings.TrimPrefix(path, ".") {
		var key string
		if rest, bracketed := strings.CutPrefix(path, "["); bracketed {
			key, path, _ = strings.Cut(rest, "]")
		} else {
			key = n.leadingKey(path)
			path = path[len(key):]
		}
		items, _ := n.value.([]any)
		if index, err := strconv.Atoi(key); err == nil && index >= 0 && index < len(items) {
			n = n.item(index, items[index])
		} else {
			n = n.at(key)
		}
	}
	return n
}

// leadingKey returns the longest of n's keys that path starts with, or else the path's first step.
func (n *node) leadingKey(path string) string {
	key := path
	for end := len(path); end > 0; end = strings.LastIndexAny(key, ".[") {
		key = path[:end]
		if _, ok := n.fields()[key]; ok {
			break
		}
	}
	return key
}

// describe words an error of the server's libraries as the other findings are worded.
func (n *node) describe(e *field.Error) string {
	detail := e.Detail
	if _, rest, ok := strings.Cut(detail, " in body "); ok {
		detail = rest
	}
	switch e.Type {
	case field.ErrorTypeRequired:
		if detail == "" {
			return n.key + " is required; add it"
		}
		return n.key + " is required: " + detail
	case field.ErrorTypeDuplicate:
		return strings.TrimSuffix("an earlier item is the same, or has the same key; remove or change one: "+detail, ": ")
	case field.ErrorTypeNotSupported:
		return n.String() + " is not allowed here; " + detail
	}
	if n.fields() != nil || len(n.items()) > 0 || !n.set() {
		return detail
	}
	return n.String() + " is not valid: " + detail
}
