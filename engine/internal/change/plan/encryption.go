package plan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"filippo.io/age"
)

func isIdentity(key string) bool { return strings.Contains(key, "AGE-SECRET-KEY-") }

func recipientsOf(key string) ([]age.Recipient, error) {
	if !isIdentity(key) {
		if strings.HasPrefix(key, "age1") {
			return age.ParseRecipients(strings.NewReader(key))
		}
		recipient, err := age.NewScryptRecipient(key)
		return []age.Recipient{recipient}, err
	}
	identities, err := identitiesOf(key)
	var recipients []age.Recipient
	for _, identity := range identities {
		switch identity := identity.(type) {
		case *age.X25519Identity:
			recipients = append(recipients, identity.Recipient())
		case *age.HybridIdentity:
			recipients = append(recipients, identity.Recipient())
		}
	}
	return recipients, err
}

func identitiesOf(key string) ([]age.Identity, error) {
	if isIdentity(key) {
		identities, err := age.ParseIdentities(strings.NewReader(key))
		if err != nil {
			// age's message may quote the key.
			return nil, errors.New("it is not a valid age identity")
		}
		return identities, nil
	}
	identity, err := age.NewScryptIdentity(key)
	return []age.Identity{identity}, err
}

func decrypt(content []byte, key string) ([]byte, error) {
	if key == "" {
		return nil, errors.New("it is encrypted; set KX_PLAN_KEY to the key that it was saved with")
	}
	identities, err := identitiesOf(strings.TrimSpace(key))
	if err != nil {
		return nil, fmt.Errorf("KX_PLAN_KEY: %w", err)
	}
	reader, err := age.Decrypt(bytes.NewReader(content), identities...)
	if err != nil {
		return nil, fmt.Errorf("KX_PLAN_KEY does not decrypt it: %w", err)
	}
	return io.ReadAll(reader)
}
