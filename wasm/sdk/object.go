package sdk

import (
	"strconv"
	"strings"
)

// Object is a Kubernetes object. Its fields are reached through the methods of Value.
type Object struct {
	Value

	patch   []byte // operations, each with a comma after it
	dropped bool
	added   []string
	results []Result
	wanted  []string // the keys of the random values that kx has not given yet
	spare   []Value  // see child
}

// Result is a message about an object.
type Result struct {
	Severity string // "warning", or "error", which fails the run
	Message  string
	Path     string // the field that it is about, if any
}

// APIVersion returns the object's apiVersion.
func (o *Object) APIVersion() string { return o.Get("apiVersion").String() }

// Kind returns the object's kind.
func (o *Object) Kind() string { return o.Get("kind").String() }

// Name returns metadata.name.
func (o *Object) Name() string { return o.Get("metadata", "name").String() }

// Namespace returns metadata.namespace.
func (o *Object) Namespace() string { return o.Get("metadata", "namespace").String() }

// SetLabel sets a label in the object's own metadata.
func (o *Object) SetLabel(key, value string) { o.Get("metadata", "labels", key).Set(value) }

// SetAnnotation sets an annotation in the object's own metadata.
func (o *Object) SetAnnotation(key, value string) { o.Get("metadata", "annotations", key).Set(value) }

// Containers returns the init, ordinary and ephemeral containers of a Pod, or of any object that holds a pod template
// where a Deployment, a CronJob or a PodTemplate does.
func (o *Object) Containers() []*Value {
	var pod *Value
	switch o.Kind() {
	case "Pod":
		pod = o.Get("spec")
	case "PodTemplate":
		pod = o.Get("template", "spec")
	case "CronJob":
		pod = o.Get("spec", "jobTemplate", "spec", "template", "spec")
	default:
		pod = o.Get("spec", "template", "spec")
	}
	containers := pod.Get("initContainers").Items()
	containers = append(containers, pod.Get("containers").Items()...)
	return append(containers, pod.Get("ephemeralContainers").Items()...)
}

// Random returns that many random letters and digits, which kx masks and remembers under the name. Under Apply they
// are all "x".
func (o *Object) Random(name string, length int) string {
	key := "kx:random:" + strconv.Itoa(length) + ":" + name
	if value := Data(key).String(); value != "" {
		return value
	}
	// kx answers by running the transform again, with the value among its data.
	o.wanted = append(o.wanted, key)
	return strings.Repeat("x", length)
}

// Drop removes the object from the output. Objects given to Add stay.
func (o *Object) Drop() { o.dropped = true }

// Add puts another object in the output, after this one. It takes what Value.Set takes.
func (o *Object) Add(object any) {
	if text, err := encode(object); err != nil {
		o.Error("cannot add an object: " + err.Error())
	} else {
		o.added = append(o.added, text)
	}
}

func (o *Object) objects() []string {
	if o.dropped {
		return o.added
	}
	return append([]string{o.JSON()}, o.added...)
}

func (o *Object) record(op string, place *Value, suffix, value string) {
	if o.patch == nil {
		o.patch = make([]byte, 0, 256)
	}
	o.patch = append(append(append(o.patch, `{"op":"`...), op...), `","path":"`...)
	o.patch = append(append(place.appendPointer(o.patch), suffix...), '"')
	if value != "" {
		o.patch = append(append(o.patch, `,"value":`...), value...)
	}
	o.patch = append(o.patch, "},"...)
}

func (o *Object) appendReply(out []byte) []byte {
	out = append(out, '{')
	if o.dropped || len(o.added) > 0 {
		out = append(append(append(out, `"objects":[`...), strings.Join(o.objects(), ",")...), "],"...)
	} else if len(o.patch) > 0 {
		out = append(closeWith(append(append(out, `"patch":[`...), o.patch...), ']'), ',')
	}
	if len(o.results)+len(o.wanted) > 0 {
		out = append(out, `"results":[`...)
		for _, key := range o.wanted {
			out = append(appendQuoted(append(out, `{"severity":"info","tags":{"rule":"kx-random"},"message":`...), key), "},"...)
		}
		for _, result := range o.results {
			out = appendQuoted(append(out, `{"severity":`...), result.Severity)
			out = appendQuoted(append(out, `,"message":`...), result.Message)
			if result.Path != "" {
				out = append(appendQuoted(append(out, `,"field":{"path":`...), result.Path), '}')
			}
			out = append(out, "},"...)
		}
		out = closeWith(out, ']')
	}
	return closeWith(out, '}')
}
