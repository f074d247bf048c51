package installation

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/phrase"
)

const (
	format = 1
	// shardSize keeps each Secret well under the server's limit of 1 MiB.
	shardSize = 512 << 10

	idLabel      = "applyset.kubernetes.io/id"
	toolingKey   = "applyset.kubernetes.io/tooling"
	kindsKey     = "applyset.kubernetes.io/contains-group-kinds"
	namespaceKey = "applyset.kubernetes.io/additional-namespaces"
	// storageLabel marks the shards and the Lease.
	storageLabel = "kx/inventory"
	manager      = "kx-applyset"
)

// ErrChanged means that another run wrote the inventory after it was read.
var ErrChanged = errors.New("another run changed the inventory")

var errShardMissing = errors.New("a shard is missing")

// Inventory is a record as it is stored.
type Inventory struct {
	Ref
	Record
	// Version is the parent's resource version, and empty if there is no inventory.
	Version string

	shards []string
}

// secretData has the parts of a Secret that the inventory uses.
type secretData struct {
	Data map[string][]byte `json:"data"`
}

func (i Ref) secret(name string) kube.Target {
	return kube.Target{Resource: kube.Secrets, Namespace: i.Namespace, Name: name}
}

// NotFound returns the error for an installation that has no inventory. namesakes is what Namesakes found.
func (i Ref) NotFound(namesakes []string) error {
	missing := fmt.Sprintf("there is no installation %q in namespace %q", i.Name, i.Namespace)
	if len(namesakes) > 0 {
		return fmt.Errorf("%s, but there is one in namespace %s; if you mean that, set Input.Namespace", missing, phrase.Some(namesakes))
	}
	return fmt.Errorf("%s; if it lives elsewhere, set Input.Namespace", missing)
}

// Open returns the inventory of an installation that must exist.
func Open(ctx context.Context, client kube.Reader, ref Ref) (*Inventory, error) {
	if ref.Name == "" {
		return nil, errors.New("only a named installation has a history; set Input.Name, or name in kx.yaml")
	}
	if err := ref.Validate(); err != nil {
		return nil, err
	}
	inventory, err := Read(ctx, client, ref)
	if err == nil && inventory.Version == "" {
		return nil, ref.NotFound(ref.Namesakes(ctx, client))
	}
	return inventory, err
}

// Read returns the installation's inventory, which is empty if there is none.
func Read(ctx context.Context, client kube.Reader, ref Ref) (*Inventory, error) {
	for previous := ""; ; {
		inventory := &Inventory{Ref: ref}
		err := inventory.read(ctx, client)
		// A writer may have switched shards between the two reads.
		if errors.Is(err, errShardMissing) && inventory.Version != previous {
			previous = inventory.Version
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("reading the inventory in Secret %s/%s: %w", ref.Namespace, ref.objectName(), err)
		}
		return inventory, nil
	}
}

func (inv *Inventory) read(ctx context.Context, client kube.Reader) error {
	parent, err := client.Get(ctx, inv.secret(inv.objectName()))
	if err != nil || parent == nil {
		return err
	}
	inv.Version = parent.Version()
	if !strings.HasPrefix(parent.Annotation(toolingKey), "kx/") || parent.Label(idLabel) != inv.ID() {
		return errors.New("kx did not write that Secret; choose another name for the installation")
	}
	var stored secretData
	if err := json.Unmarshal(parent, &stored); err != nil {
		return err
	}
	if version := string(stored.Data["format"]); version != strconv.Itoa(format) {
		return fmt.Errorf("it has format %q and this kx reads format %d; use a newer kx", version, format)
	}
	inv.shards = strings.Fields(string(stored.Data["shards"]))
	parts := make([][]byte, 1+len(inv.shards))
	parts[0] = stored.Data["record"]
	group, ctx := errgroup.WithContext(ctx)
	for i, name := range inv.shards {
		group.Go(func() error {
			shard, err := client.Get(ctx, inv.secret(name))
			if err != nil {
				return err
			} else if shard == nil {
				return fmt.Errorf("%w: restore Secret %s", errShardMissing, name)
			}
			var stored secretData
			err = json.Unmarshal(shard, &stored)
			parts[i+1] = stored.Data["record"]
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// The first records had one mark for the pre-delete hooks of all charts.
	record := struct {
		*Record
		DeleteHooksRan bool `json:"deleteHooksRan"`
	}{Record: &inv.Record}
	if err := decode(bytes.Join(parts, nil), &record); err != nil {
		return fmt.Errorf("its record is damaged (%w); restore it, or delete it and apply again", err)
	}
	for _, entry := range inv.Entries {
		if record.DeleteHooksRan && !slices.Contains(inv.Uninstalling, entry.Source) {
			inv.Uninstalling = append(inv.Uninstalling, entry.Source)
		}
	}
	return nil
}

// Write replaces the record. Shards are named by content and written first, so the one write of the parent switches
// from the old record to the new.
func (inv *Inventory) Write(ctx context.Context, client *kube.Client, record Record) error {
	parts := slices.Collect(slices.Chunk(compress(object.Encode(record)), shardSize))
	shards, err := inv.writeShards(ctx, client, parts[1:])
	if err == nil {
		err = inv.writeParent(ctx, client, record, parts[0], shards)
	}
	if err != nil {
		return fmt.Errorf("writing the inventory in Secret %s/%s: %w", inv.Namespace, inv.objectName(), err)
	}
	hadShards := len(inv.shards) > 0
	inv.Record, inv.shards = record, shards
	if hadShards || len(shards) > 0 {
		return inv.deleteStaleShards(ctx, client)
	}
	return nil
}

func secretBody(metadata map[string]any, data map[string][]byte) object.JSON {
	return object.Encode(map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})
}

func (inv *Inventory) writeShards(ctx context.Context, client *kube.Client, parts [][]byte) ([]string, error) {
	names := make([]string, len(parts))
	group, ctx := errgroup.WithContext(ctx)
	for i, part := range parts {
		hash := sha256.Sum256(part)
		names[i] = inv.objectName() + "." + hex.EncodeToString(hash[:10])
		group.Go(func() error {
			metadata := map[string]any{"name": names[i], "labels": map[string]string{storageLabel: inv.ID()}}
			_, err := client.Apply(ctx, inv.secret(names[i]), secretBody(metadata, map[string][]byte{"record": part}),
				kube.WriteOptions{Manager: manager, Force: true})
			return err
		})
	}
	return names, group.Wait()
}

func (inv *Inventory) writeParent(ctx context.Context, client *kube.Client, record Record, first []byte, shards []string) error {
	groupKinds, namespaces := map[string]bool{}, map[string]bool{}
	for _, entry := range slices.Concat(record.Entries, record.Kept) {
		group := kinds.Group(entry.APIVersion)
		groupKinds[strings.TrimSuffix(entry.Kind+"."+group, ".")] = true
		namespaces[entry.Namespace] = true
	}
	delete(namespaces, "")
	delete(namespaces, inv.Namespace)
	metadata := map[string]any{
		"name":   inv.objectName(),
		"labels": map[string]string{idLabel: inv.ID()},
		"annotations": map[string]string{
			toolingKey:   "kx/v" + strconv.Itoa(format),
			kindsKey:     strings.Join(slices.Sorted(maps.Keys(groupKinds)), ","),
			namespaceKey: strings.Join(slices.Sorted(maps.Keys(namespaces)), ","),
		},
	}
	data := map[string][]byte{"format": []byte(strconv.Itoa(format)), "record": first, "shards": []byte(strings.Join(shards, "\n"))}
	write := client.Create
	if inv.Version != "" {
		metadata["resourceVersion"], write = inv.Version, client.Update
	}
	target, body := inv.secret(inv.objectName()), secretBody(metadata, data)
	reply, err := write(ctx, target, body, kube.WriteOptions{Manager: manager})
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		// The first attempt may have landed, with its reply lost.
		if reply.Object, err = client.Get(ctx, target); err == nil {
			for key := range data {
				if reply.Object.Query("data."+key).Str != body.Query("data."+key).Str {
					return ErrChanged
				}
			}
		}
	}
	if err == nil {
		inv.Version = reply.Object.Version()
	}
	return err
}

func (inv *Inventory) deleteStaleShards(ctx context.Context, client *kube.Client) error {
	all, err := client.List(ctx, inv.secret(""), kube.ListOptions{Labels: storageLabel + "=" + inv.ID(), MetadataOnly: true})
	for _, shard := range all {
		if err == nil && !slices.Contains(inv.shards, shard.Name()) {
			_, err = client.Delete(ctx, inv.secret(shard.Name()), shard.UID())
		}
	}
	if err != nil {
		return fmt.Errorf("removing the inventory's old shards: %w", err)
	}
	return nil
}

// Delete removes the inventory, the parent first, so that no reader finds it without its shards.
func (inv *Inventory) Delete(ctx context.Context, client *kube.Client) error {
	target := inv.secret(inv.objectName())
	parent, err := client.Get(ctx, target)
	if err == nil && parent != nil {
		if parent.Version() != inv.Version {
			return ErrChanged
		}
		_, err = client.Delete(ctx, target, parent.UID())
	}
	if err != nil {
		return fmt.Errorf("deleting the inventory: %w", err)
	}
	inv.Record, inv.Version, inv.shards = Record{}, "", nil
	return inv.deleteStaleShards(ctx, client)
}
