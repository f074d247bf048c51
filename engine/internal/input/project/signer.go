package project

import "strings"

// Signer says whose cosign signature an artifact must have: that of Key, or else that of Identity as Issuer vouches for it.
type Signer struct {
	// Key is the path of a public key, or an address that cosign takes, such as that of a KMS.
	Key              string
	Identity, Issuer string
	// NoTransparencyLog accepts a signature that is in no transparency log.
	NoTransparencyLog bool
}

var verifyKeys = []string{"key", "identity", "issuer", "transparencyLog"}

// signer reads the verify of something that comes from an address.
func (n node) signer(address string) *Signer {
	if n.value == nil {
		return nil
	}
	before := len(n.errors)
	n.allow(verifyKeys)
	log := n.child("transparencyLog")
	s := &Signer{
		Key: n.child("key").text(), Identity: n.child("identity").text(), Issuer: n.child("issuer").text(),
		NoTransparencyLog: !log.value.Unset() && !log.boolean(),
	}
	byKey, byIdentity := s.Key != "" && s.Identity+s.Issuer == "", s.Key == "" && s.Identity != "" && s.Issuer != ""
	switch {
	case len(n.errors) > before || n.IdentityOnly && address == "":
	case !byKey && !byIdentity:
		n.errorf("give either key, or both identity and issuer")
	case byIdentity && s.NoTransparencyLog:
		log.errorf("only a signature by a key can do without the transparency log")
	case !strings.HasPrefix(address, "oci://"):
		n.errorf("only what comes from an oci:// reference can be verified")
	case byKey && !strings.Contains(s.Key, "://"):
		s.Key = resolve(n.dir, s.Key)
		if err := n.boundary.Check(s.Key); err != nil {
			n.child("key").errorf("%v", err)
		}
	}
	return s
}
