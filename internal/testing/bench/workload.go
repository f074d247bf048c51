package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

// Each template takes a number and a namespace.
const (
	deploymentTemplate = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-%[1]d
  namespace: %[2]s
  labels:
    app: app-%[1]d
spec:
  replicas: 2
  selector:
    matchLabels:
      app: app-%[1]d
  template:
    metadata:
      labels:
        app: app-%[1]d
    spec:
      containers:
        - name: app
          image: docker.io/example/app:1.%[1]d
          args:
            - --listen=:8080
            - --log-format=json
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: SHARD
              value: "%[1]d"
            - name: LOG_LEVEL
              value: info
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              memory: 256Mi
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 5
`
	serviceTemplate = `apiVersion: v1
kind: Service
metadata:
  name: app-%[1]d
  namespace: %[2]s
spec:
  selector:
    app: app-%[1]d
  ports:
    - port: 80
      targetPort: http
`
	configMapTemplate = `apiVersion: v1
kind: ConfigMap
metadata:
  name: app-%[1]d
  namespace: %[2]s
data:
  settings.ini: |
    [server]
    shard = %[1]d
`
	serviceAccountTemplate = `apiVersion: v1
kind: ServiceAccount
metadata:
  name: app-%[1]d
  namespace: %[2]s
`
)

const (
	namespaces      = 10
	namespacePrefix = "bench-"
)

func generate(n int, templates ...string) []string {
	documents := make([]string, n)
	for i := range documents {
		app := i / len(templates)
		documents[i] = fmt.Sprintf(templates[i%len(templates)], app, fmt.Sprint(namespacePrefix, app%namespaces))
	}
	return documents
}

// deployments writes a file of n Deployments and returns its name.
func (b *bench) deployments(n int) (string, error) {
	name := fmt.Sprintf("deployments-%d.yaml", n)
	return name, b.write(name, generate(n, deploymentTemplate)...)
}

// installation is the Namespaces, then n objects of four kinds.
func installation(n int) []string {
	var documents []string
	for i := range namespaces {
		documents = append(documents, fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata:\n  name: %s%d\n", namespacePrefix, i))
	}
	return append(documents, generate(n, serviceAccountTemplate, configMapTemplate, serviceTemplate, deploymentTemplate)...)
}

func (b *bench) write(name string, documents ...string) error {
	path := filepath.Join(b.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(strings.Join(documents, "---\n")), 0o644)
}

var separator = regexp.MustCompile(`(?m)^---\n`)

// digestYAML is the same for two streams of the same objects, whatever their order and layout.
func digestYAML(stream []byte) (string, error) {
	var objects []string
	for _, document := range separator.Split(string(stream), -1) {
		object, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			return "", err
		}
		if !bytes.Equal(object, []byte("null")) {
			objects = append(objects, string(object))
		}
	}
	return digest(objects), nil
}

func digest(objects []string) string {
	slices.Sort(objects)
	return fmt.Sprintf("%d objects (%.6x)", len(objects), sha256.Sum256([]byte(strings.Join(objects, "\n"))))
}

// count writes a number with thousands separators.
func count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}
