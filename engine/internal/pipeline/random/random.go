// Package random gives transforms their named random values, and has an installation remember them beside those of its
// charts.
package random

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/internal/object"
)

const (
	// A shorter value could not be masked without garbling other text.
	shortest, longest = 8, 1024
	alphabet          = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
)

// Request matches the key by which a guest asks for a value, and under which it then finds it among its data.
var Request = regexp.MustCompile(`(?s)kx:random:(.*?):(.*)$`)

var validName = regexp.MustCompile(`^[A-Za-z0-9][\w./:-]{0,252}$`)

// Values are the random values of one run.
type Values struct {
	Installation installation.Ref
	Charts       chart.Options
	// Fixed makes each value from its name, for a test's expected output.
	Fixed bool

	opened bool
	stored installation.ChartMemory
	// memory is a stored format: the values by their owner, and then by LENGTH:NAME.
	memory  map[string]map[string]string
	changed bool
}

// Get answers a request. Steps with different owners get different values for one name.
func (v *Values) Get(ctx context.Context, owner, request string) (string, error) {
	parts := Request.FindStringSubmatch(request)
	if parts == nil || !validName.MatchString(parts[2]) {
		return "", fmt.Errorf(`it asks for a random value as %.80q; a name has letters, digits and "._/:-"`, request)
	}
	length, err := strconv.Atoi(parts[1])
	if err != nil || length < shortest || length > longest {
		return "", fmt.Errorf("the random value %q needs a length from %d to %d", parts[2], shortest, longest)
	}
	if err := v.open(ctx); err != nil {
		return "", err
	}
	key := strconv.Itoa(length) + ":" + parts[2]
	if v.Fixed {
		return strings.Repeat(fmt.Sprintf("%x", sha256.Sum256([]byte(key))), longest)[:length], nil
	}
	if v.memory[owner] == nil {
		v.memory[owner] = map[string]string{}
	}
	if v.memory[owner][key] == "" {
		v.memory[owner][key], v.changed = draw(length), true
	}
	return v.memory[owner][key], nil
}

func draw(length int) string {
	text := make([]byte, length)
	for i := range text {
		n, _ := rand.Int(rand.Reader, big.NewInt(int64(len(alphabet)))) // this reader never fails
		text[i] = alphabet[n.Int64()]
	}
	return string(text)
}

// Remembered reports whether the next run will get the same values. It does not where there is no cluster.
func (v *Values) Remembered() bool { return v.Charts.Cluster != nil }

// Used reports whether a step asked for a value.
func (v *Values) Used() bool { return v.opened }

func (v *Values) secretName() string {
	return v.Installation.ChartSecret("random", installation.RandomSource)
}

func (v *Values) open(ctx context.Context) error {
	if v.opened {
		return nil
	}
	v.memory = map[string]map[string]string{}
	switch {
	case v.Fixed && v.Remembered():
		return errors.New("the option FixedRandomValues is only for tests, and cannot be used with a cluster")
	case !v.Remembered() || v.Charts.NamesOnly:
	case v.Installation.Name == "":
		return errors.New("only an installation with a name can remember a random value, and each run would otherwise change it; set name in kx.yaml, or Input.Name")
	default:
		if err := v.recall(ctx); err != nil {
			return err
		}
	}
	v.opened = true
	return nil
}

func (v *Values) recall(ctx context.Context) error {
	cluster, err := v.Charts.Cluster()
	if err != nil {
		return err
	}
	v.stored, err = v.Installation.ReadChartMemory(ctx, cluster.Reader, v.secretName(), v.Installation.Namespace)
	if err != nil || v.stored.Version == "" {
		return err
	}
	if json.Unmarshal(v.stored.Content, &v.memory) != nil || v.memory == nil {
		return fmt.Errorf("the random values in Secret %s/%s are damaged; restore it, or delete it to get new ones", v.stored.Namespace, v.secretName())
	}
	return nil
}

// Records returns what a plan must know of the values. Those that no step asks for any more stay, for a rollback.
func (v *Values) Records() []installation.Chart {
	if !v.opened || !v.Remembered() || v.Charts.NamesOnly {
		return nil
	}
	record := installation.Chart{
		Source: installation.RandomSource, Secret: v.secretName(), Namespaces: []string{v.Installation.Namespace}, Found: v.stored, Sensitive: true,
	}
	if v.changed {
		memory, _ := object.Marshal(v.memory) // it holds only strings
		record.Memory = json.RawMessage(memory)
	}
	return []installation.Chart{record}
}
