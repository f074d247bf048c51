package project

import (
	"regexp"
	"strings"
)

// IsURL reports whether location is an http or https address.
func IsURL(location string) bool {
	location = strings.ToLower(location)
	return strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://")
}

var (
	userInfo = regexp.MustCompile(`^[^/?#]*@`)
	// rawPassword matches a user and a password that holds a "/", "?" or "#" unescaped. It cannot be a host and a port.
	rawPassword = regexp.MustCompile(`^[^/?#@:\[]*:\d*[^\d/?#@][^@]*@`)
)

// WithoutCredentials returns an address fit for messages: with no user, password or query, where tokens travel.
func WithoutCredentials(address string) string {
	address = withoutUser(address)
	if end := strings.IndexAny(address, "?#"); end >= 0 && strings.Contains(address[:end], "://") {
		return address[:end]
	}
	return address
}

func withoutUser(address string) string {
	scheme, rest, found := strings.Cut(address, "://")
	if !found {
		return address
	}
	return scheme + "://" + userInfo.ReplaceAllString(rawPassword.ReplaceAllString(rest, ""), "")
}
