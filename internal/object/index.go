package object

import "github.com/kx-engine/kx/internal/parallel"

// Index serves readers of many parts of one text. JSON.Get passes over a container each time, and this does so once.
type Index struct {
	// parts has the members or elements of each large container that was looked into, by its first byte.
	parts parallel.Memo[*byte, map[any]JSON]
}

// Get is JSON.Get.
func (x *Index) Get(v JSON, path ...any) JSON {
	for _, step := range path {
		if len(v) < largeContainer {
			v = v.Get(step)
		} else {
			v = x.parts.Get(&v[0], v.parts)[step]
		}
	}
	return v
}

func (v JSON) parts() map[any]JSON {
	parts := map[any]JSON{}
	for key, member := range v.Members() {
		if name := key.Text(); parts[name] == nil {
			parts[name] = member
		}
	}
	for i, element := range v.Elements() {
		parts[i] = element
	}
	return parts
}
