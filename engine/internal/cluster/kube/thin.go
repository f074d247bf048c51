package kube

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/internal/object"
)

// largestAnnotation is the size from which an annotation is some tool's copy of the object rather than a mark on it.
const largestAnnotation = 4 << 10

// thinList reads a list one item at a time, and returns it with each item as thin leaves it. Other people's objects can
// come to gigabytes, even as metadata. A malformed body comes back as text that no check accepts.
func thinList(body io.Reader, thin func(object.JSON) object.JSON) ([]byte, error) {
	decoder := json.NewDecoder(body)
	list, err := thinMembers(decoder, thin)
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed || errors.Is(err, errNoList) {
		return []byte("not a list"), nil
	}
	if err == nil {
		// Only a body that is read to its end frees its connection for the next request.
		_, err = io.Copy(io.Discard, body)
	}
	return list, err
}

var errNoList = errors.New("the reply is not a list")

func thinMembers(decoder *json.Decoder, thin func(object.JSON) object.JSON) (object.JSON, error) {
	if opening, err := decoder.Token(); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if opening != json.Delim('{') {
		return nil, errNoList
	}
	var members []object.Member
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		var value object.JSON
		if key == "items" {
			value, err = thinItems(decoder, thin)
		} else {
			err = decoder.Decode((*json.RawMessage)(&value))
		}
		if err != nil {
			return nil, err
		}
		members = append(members, object.Member{Key: object.Quote(key), Value: value})
	}
	_, err := decoder.Token()
	return object.NewObject(members), err
}

func thinItems(decoder *json.Decoder, thin func(object.JSON) object.JSON) (object.JSON, error) {
	switch opening, err := decoder.Token(); {
	case err != nil:
		return nil, err
	case opening == nil:
		return object.JSON("null"), nil
	case opening != json.Delim('['):
		return nil, errNoList
	}
	items := object.JSON("[")
	var item json.RawMessage // reused, so that large items leave no garbage
	for decoder.More() {
		if err := decoder.Decode(&item); err != nil {
			return nil, err
		}
		if len(items) > 1 {
			items = append(items, ',')
		}
		items = append(items, thin(object.JSON(item))...)
	}
	_, err := decoder.Token()
	return append(items, ']'), err
}

// thin returns what the options keep of a list's item.
func (o ListOptions) thin(item object.JSON) object.JSON {
	switch name := item.Name(); {
	case name == "":
		return item // List refuses it
	case o.Wanted != nil && !o.Wanted(name):
		return object.Encode(map[string]any{"metadata": map[string]any{"name": name, "namespace": item.Namespace()}})
	case !o.MetadataOnly:
		return item
	}
	// A server that cannot leave out the rest sends whole objects.
	var metadata []object.Member
	item.Query("metadata").ForEach(func(key, value gjson.Result) bool {
		kept := object.JSON(value.Raw)
		switch key.Str {
		case "annotations":
			kept = smallAnnotations(value)
		case "managedFields":
			kept = object.JSON(value.Get("#.{manager,operation}").Raw)
		}
		metadata = append(metadata, object.Member{Key: object.JSON(key.Raw), Value: kept})
		return true
	})
	return object.NewObject([]object.Member{{Key: object.Quote("metadata"), Value: object.NewObject(metadata)}})
}

func smallAnnotations(annotations gjson.Result) object.JSON {
	var small []object.Member
	annotations.ForEach(func(key, value gjson.Result) bool {
		if key.Exists() && len(value.Raw) <= largestAnnotation { // null is passed once, with no key
			small = append(small, object.Member{Key: object.JSON(key.Raw), Value: object.JSON(value.Raw)})
		}
		return true
	})
	return object.NewObject(small)
}
