package allow

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"net/url"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

const (
	// shortest is the length below which a value would be found all over by chance.
	shortest = 4
	// window is how many bytes of a value the search looks for at first.
	window     = 8
	filterBits = 18
)

// finder tells whether JSON holds one of many values. It reads every byte of a run's objects, so it does no more for
// most bytes than test one bit. A nil finder finds nothing.
type finder struct {
	filter  [1 << filterBits / 64]uint64
	byStart map[uint64][][]byte
	short   [][]byte
}

func newFinder(objects []*manifest.Object, sensitive []string) *finder {
	var held []string
	for _, o := range objects {
		if o.IsSecret() {
			held = append(held, distinctiveValues(o.Body())...)
		}
	}
	if len(held)+len(sensitive) == 0 {
		return nil
	}
	// A Secret often holds the name of a Service, which is no secret and stands in many labels.
	names := map[string]bool{}
	for _, o := range objects {
		names[o.Ref().Name], names[o.Ref().Namespace] = true, true
	}
	f := &finder{byStart: map[uint64][][]byte{}}
	for _, value := range held {
		if !names[value] {
			f.addForms(value)
		}
	}
	for _, value := range sensitive {
		f.addForms(value)
		// A chart may indent a key line by line.
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			if len(line) >= 2*window {
				f.add(line)
			}
		}
	}
	return f
}

func distinctiveValues(body object.JSON) (values []string) {
	for _, value := range body.Field("stringData").Members() {
		values = append(values, value.Text())
	}
	for _, value := range body.Field("data").Members() {
		plain, _ := base64.StdEncoding.DecodeString(value.Text()) // what is not base64 gives as much as is
		values = append(values, string(plain))
	}
	return slices.DeleteFunc(values, func(value string) bool { return !secret.Distinctive(value) })
}

func (f *finder) addForms(value string) {
	value = strings.TrimSpace(value)
	if len(value) < shortest {
		return
	}
	f.add(value)
	f.add(url.QueryEscape(value))
	f.add(base64.StdEncoding.EncodeToString([]byte(value)))
	// Inside a longer text in base64, a value can start at any of three offsets.
	for offset := range 3 {
		if whole := (len(value) - offset) / 3 * 3; whole >= window-2 {
			f.add(base64.StdEncoding.EncodeToString([]byte(value[offset:][:whole])))
		}
	}
}

func (f *finder) add(text string) {
	quoted := object.Quote(text)
	form := []byte(quoted[1 : len(quoted)-1])
	known := func(forms [][]byte) bool {
		return slices.ContainsFunc(forms, func(other []byte) bool { return bytes.Equal(other, form) })
	}
	if len(form) < window {
		if !known(f.short) {
			f.short = append(f.short, form)
		}
		return
	}
	start := binary.LittleEndian.Uint64(form)
	if !known(f.byStart[start]) {
		bit := filterBit(start)
		f.filter[bit/64] |= 1 << (bit % 64)
		f.byStart[start] = append(f.byStart[start], form)
	}
}

func filterBit(start uint64) uint64 { return start * 0x9e3779b97f4a7c15 >> (64 - filterBits) }

func (f *finder) foundIn(text []byte) bool {
	if f == nil {
		return false
	}
	for i := 0; i+window <= len(text); i++ {
		start := binary.LittleEndian.Uint64(text[i:])
		if bit := filterBit(start); f.filter[bit/64]&(1<<(bit%64)) == 0 {
			continue
		}
		for _, form := range f.byStart[start] {
			if bytes.HasPrefix(text[i:], form) {
				return true
			}
		}
	}
	return slices.ContainsFunc(f.short, func(form []byte) bool { return bytes.Contains(text, form) })
}
