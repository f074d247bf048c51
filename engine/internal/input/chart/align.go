package chart

import (
	"crypto/x509"
	"encoding/pem"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// align finds what a live object holds where a rendering holds a draw. rendered and live are texts by place.
func align(d draw, all []draw, rendered, live map[string]string) (draw, bool) {
	// Where copies of a value disagree, the one in a Secret counts.
	places := slices.Clone(d.Places)
	slices.SortStableFunc(places, func(a, b string) int {
		rank := func(place string) int { return strings.Index(place+"/Secret/", "/Secret/") }
		return min(rank(a), 1) - min(rank(b), 1)
	})
	find := func(value string) (string, bool) {
		for _, place := range places {
			ours, theirs := layers(rendered[place]), layers(live[place])
			for depth := range min(len(ours), len(theirs)) {
				if found, ok := counterpart(value, all, ours[depth], theirs[depth]); ok && utf8.ValidString(found) {
					return found, true
				}
			}
		}
		return "", false
	}
	value, found := find(d.Value)
	if !d.isCertificate() {
		_, notNumber := strconv.Atoi(value)
		d.Value = value
		return d, found && d.Function != "now" && (d.Function != "randInt" || notNumber == nil)
	}
	if !found || !sameSubject(d.Value, value) {
		return d, false
	}
	key, hasKey := find(d.Key)
	if d.Value, d.KeyLost = value, !hasKey; hasKey {
		d.Key = key
	}
	// A certificate is of no use beside a key that is not its own.
	keyIsUsed := !hasKey && slices.ContainsFunc(places, func(place string) bool {
		return slices.ContainsFunc(draw{Value: d.Key}.needles(), field{text: rendered[place]}.shows)
	})
	return d, !keyIsUsed
}

var pemBlock = regexp.MustCompile(`(?s)-----BEGIN [A-Z0-9 ]+-----.*?-----END [A-Z0-9 ]+-----`)

// pemBlocks returns the blocks in a text, without their indentation.
func pemBlocks(text string) (blocks []string) {
	for _, block := range pemBlock.FindAllString(text, -1) {
		var plain strings.Builder
		for line := range strings.Lines(block) {
			plain.WriteString(strings.TrimSpace(line) + "\n")
		}
		blocks = append(blocks, plain.String())
	}
	return blocks
}

// counterpart returns what stands in theirs where value stands in ours.
func counterpart(value string, all []draw, ours, theirs string) (string, bool) {
	if value == "" || theirs == "" {
		return "", false
	}
	if strings.HasPrefix(value, "-----BEGIN") {
		ourBlocks, theirBlocks := pemBlocks(ours), pemBlocks(theirs)
		if i := slices.Index(ourBlocks, value); i >= 0 && len(ourBlocks) == len(theirBlocks) {
			return theirBlocks[i], true
		}
		return "", false
	}
	if ours == value {
		return theirs, true
	}
	for line := range strings.Lines(ours) {
		line = strings.TrimRight(line, "\r\n")
		// A short value may be in the line by chance as well.
		if count := strings.Count(line, value); count == 0 || count > 1 && len(value) < distinctive {
			continue
		}
		// The live value most likely has the same length, but someone may have changed it.
		for _, capture := range []string{"(.{" + strconv.Itoa(utf8.RuneCountInString(value)) + "})", "(.+?)"} {
			pattern := strings.Replace(regexp.QuoteMeta(line), regexp.QuoteMeta(value), "\x00", 1)
			for _, other := range all {
				if len(other.Value) >= distinctive {
					pattern = strings.ReplaceAll(pattern, regexp.QuoteMeta(other.Value), ".+?")
				}
			}
			compiled, err := regexp.Compile("(?m)^" + strings.Replace(pattern, "\x00", capture, 1) + "\r?$")
			if err != nil {
				continue
			}
			// Lines that look alike, such as the passwords of several users, are paired by their order.
			ourMatches, theirMatches := compiled.FindAllStringSubmatch(ours, -1), compiled.FindAllStringSubmatch(theirs, -1)
			if i := slices.IndexFunc(ourMatches, func(match []string) bool { return match[1] == value }); i >= 0 && len(ourMatches) == len(theirMatches) {
				return theirMatches[i][1], true
			}
		}
	}
	return "", false
}

func parseCertificate(text string) *x509.Certificate {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes) // nil for what is no certificate
	return certificate
}

// sameSubject reports whether a live certificate is for the names that the chart asks for.
func sameSubject(wanted, live string) bool {
	a, b := parseCertificate(wanted), parseCertificate(live)
	return a != nil && b != nil && a.IsCA == b.IsCA && (a.IsCA || a.Subject.CommonName == b.Subject.CommonName) &&
		slices.Equal(a.DNSNames, b.DNSNames) && len(a.IPAddresses) == len(b.IPAddresses)
}

var wordOrSign = regexp.MustCompile(`[A-Za-z0-9]+|[^A-Za-z0-9]`)

// sameShape reports whether live could be a third result of the template that gave a and b, so that keeping it hides no
// change that someone wanted.
func sameShape(a, b, live string) bool {
	linesA, linesB, linesLive := strings.Split(a, "\n"), strings.Split(b, "\n"), strings.Split(live, "\n")
	if !utf8.ValidString(a) || len(linesA) == 1 && !strings.ContainsAny(a, " \"") {
		return true
	}
	if len(linesA) != len(linesB) || len(linesA) != len(linesLive) {
		return false
	}
	for i, line := range linesA {
		if line == linesB[i] {
			if line != linesLive[i] {
				return false
			}
			continue
		}
		// The words that both results have in common are the template's own.
		wordsB := wordOrSign.FindAllString(linesB[i], -1)
		for _, word := range wordOrSign.FindAllString(line, -1) {
			if len(word) >= 3 && slices.Contains(wordsB, word) && !strings.Contains(linesLive[i], word) {
				return false
			}
		}
	}
	return true
}
