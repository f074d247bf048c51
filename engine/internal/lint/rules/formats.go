package rules

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"
)

// This file has the checks for names and addresses.

const alphanumericEnds = ", with a letter or digit at each end"

// matches reports a value that one of apimachinery's validators refuses, in fewer words than the validator's.
func (n *node) matches(validate func(string) []string, rule, advice string) {
	if len(validate(n.str())) > 0 {
		n.errorf(rule, "%s is not valid here; use %s", n, advice)
	}
}

// isName is matches for the validators that take any DNS label. Most names are one, and that is quicker to see than
// their regular expressions are to run.
func (n *node) isName(validate func(string) []string, rule, advice string) {
	name := n.str()
	isOther := func(c rune) bool { return (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' }
	if name == "" || len(name) > 63 || name[0] == '-' || name[len(name)-1] == '-' || strings.ContainsFunc(name, isOther) {
		n.matches(validate, rule, advice)
	}
}

func dnsLabel(n *node) {
	n.isName(validation.IsDNS1123Label, ruleName, "at most 63 lower-case letters, digits and '-'"+alphanumericEnds)
}

func dnsSubdomain(n *node) {
	n.isName(validation.IsDNS1123Subdomain, ruleName, "at most 253 lower-case letters, digits, '-' and '.'"+alphanumericEnds)
}

func pathSegment(n *node) {
	n.matches(content.IsPathSegmentName, ruleName, "a name with no '/' or '%' that is not '.' or '..'")
}

func labelKey(n *node) {
	n.isName(content.IsLabelKey, ruleLabel, "at most 63 letters, digits, '-', '_' and '.'"+alphanumericEnds+
		", after an optional prefix such as example.com/")
}

func labelValue(n *node) {
	n.isName(content.IsLabelValue, ruleLabel, "at most 63 letters, digits, '-', '_' and '.'"+alphanumericEnds)
}

func dataKey(n *node) {
	n.isName(validation.IsConfigMapKey, ruleKey, "at most 253 letters, digits, '-', '_' and '.', not starting with '..'")
}

func portName(n *node) {
	n.matches(validation.IsValidPortName, ruleName, "at most 15 lower-case letters, digits and single '-', with at least one letter")
}

// withValue returns a node in the same place, for checking a part or another spelling of the value.
func (n *node) withValue(value any) *node {
	other := *n
	other.value = value
	return &other
}

func anyCase(check check) check {
	return func(n *node) { check(n.withValue(strings.ToLower(n.str()))) }
}

// passes is matches for the validators that return field errors.
func (n *node) passes(validate func(*field.Path, string) field.ErrorList, rule, advice string) {
	if len(validate(nil, n.str())) > 0 {
		n.errorf(rule, "%s is not valid here; use %s", n, advice)
	}
}

func atMostBytes(limit int) check {
	return func(n *node) {
		if size := len(n.str()); size > limit {
			n.errorf(ruleRange, "the text has %d bytes; use at most %d", size, limit)
		}
	}
}

func startsWithLetter(n *node) {
	n.matches(validation.IsDNS1035Label, ruleName, "at most 63 lower-case letters, digits and '-', starting with a letter")
}

func domainName(n *node) {
	n.passes(validation.IsFullyQualifiedDomainName, ruleName, "a domain in lower case with at least two parts, such as example.com")
}

func domainAndPath(n *node) {
	n.passes(validation.IsDomainPrefixedPath, ruleName, "a domain and a path, such as example.com/controller")
}

func driverName(n *node) { all(atMostBytes(63), anyCase(dnsSubdomain))(n) }

// strictAddressesSince is the version from which old fields, too, refuse addresses that programs read differently.
const strictAddressesSince = 36

func ipAddress(n *node) {
	if netutils.ParseIPSloppy(n.str()) == nil {
		n.errorf(ruleValue, "%s is not an IP address; write one such as 192.0.2.1", n)
	} else if len(validation.IsValidIPForLegacyField(nil, n.str(), n.minor >= strictAddressesSince, nil)) > 0 {
		n.errorf(ruleValue, "%s is ambiguous; write it with no leading zeros, and an IPv4 address as IPv4", n)
	}
}

func canonicalIP(n *node) {
	n.passes(validation.IsValidIP, ruleValue, "an IP address in its shortest form, such as 192.0.2.1 or 2001:db8::1")
}

func routableIP(n *node) {
	ipAddress(n)
	if ip := netutils.ParseIPSloppy(n.str()); ip.IsUnspecified() || ip.IsLoopback() || ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast() {
		n.errorf(ruleValue, "%s cannot be reached from elsewhere; use a routable address", n)
	}
}

func cidr(n *node) {
	if _, network, err := netutils.ParseCIDRSloppy(n.str()); err != nil {
		n.errorf(ruleValue, "%s is not an address range; write one such as 192.0.2.0/24", n)
	} else if len(validation.IsValidCIDRForLegacyField(nil, n.str(), n.minor >= strictAddressesSince, nil)) > 0 {
		n.errorf(ruleValue, "%s is ambiguous; write %s", n, network)
	}
}

func canonicalCIDR(n *node) {
	n.passes(validation.IsValidCIDR, ruleValue, "an address range in its shortest form, such as 192.0.2.0/24")
}

// onePerFamily checks a list of addresses or ranges that holds at most one for IPv4 and one for IPv6.
func onePerFamily(list *node) {
	distinctBy("the same IP family", list.items(), func(item *node) string {
		address, _, _ := strings.Cut(item.str(), "/")
		return string(netutils.IPFamilyOfString(address))
	})
}
