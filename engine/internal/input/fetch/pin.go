package fetch

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

var (
	sha256Pin = regexp.MustCompile(`^(?:(?:checksum|digest|hash)[=:])?(?:sha[-_]?256(?:sum)?[=:-])+([0-9a-f]{64})$`)
	// meantAsPin matches whatever a user could believe to pin an address.
	meantAsPin = regexp.MustCompile(`\b(sha[-_ ]?\d|md5|blake\d)|\b(sha|sum|checksum|digest|hash|integrity)\s*[=:]|[0-9a-f]{32}`)
)

// splitPin takes a pin such as "#sha256=HEX" off an address, and joins it with one that was given apart from it.
func splitPin(address, given string) (bare, pin string, _ error) {
	pin = strings.TrimPrefix(strings.ToLower(given), "sha256:")
	if pin != "" && !isSum(pin) {
		return "", "", errors.New("sha256 must be 64 hexadecimal digits")
	}
	bare, fragment, _ := strings.Cut(address, "#")
	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	fragment = strings.ToLower(strings.TrimSpace(fragment))
	match := sha256Pin.FindStringSubmatch(fragment)
	switch {
	case match == nil && meantAsPin.MatchString(fragment):
		return "", "", errors.New(`what follows its "#" looks like a pin, but kx cannot check it; write #sha256= and 64 hexadecimal digits, as sha256sum prints them`)
	case match == nil:
		return bare, pin, nil
	case pin != "" && pin != match[1]:
		return "", "", errors.New("it is pinned twice, with different hashes; keep one")
	}
	return bare, match[1], nil
}

// CheckHash compares data with a SHA-256 in lower-case hex. An empty one pins nothing.
func CheckHash(data []byte, want string) error {
	if want == "" {
		return nil
	}
	if got := sum(data); got != want {
		return mismatch(got, want)
	}
	return nil
}

func mismatch(got, want string) error {
	return fmt.Errorf("its sha256 is %s, not %s; if the change is expected, review it and update sha256", got, want)
}

func sum(data []byte) string {
	hash := sha256.Sum256(data)
	return hex.EncodeToString(hash[:])
}

func isSum(text string) bool {
	decoded, err := hex.DecodeString(text)
	return err == nil && len(decoded) == sha256.Size
}
