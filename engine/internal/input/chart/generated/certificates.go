package generated

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine/internal/input/chart/render"
)

// renewalPeriod is how long before its end a certificate is renewed. For a short-lived one it is a third of its life.
const renewalPeriod = 30 * 24 * time.Hour

// NearsEnd reports whether a text is a certificate that is due for renewal.
func NearsEnd(text string, now time.Time) bool {
	c := parseCertificate(text)
	return c != nil && c.NotAfter.Sub(now) <= min(renewalPeriod, c.NotAfter.Sub(c.NotBefore)/3)
}

// Due reports whether one of the certificates that the chart uses nears its end.
func (v Values) Due(now time.Time) bool {
	// An authority that was stored without owners has no places either, if it shows nowhere.
	return slices.ContainsFunc(v.Draws, func(d Draw) bool { return !d.Spare && (d.Places != nil || !v.Owned) && NearsEnd(d.Value, now) })
}

// Reissues reports whether one of the values is a certificate with the same subject and issuer as another.
func (v Values) Reissues(certificate string) bool {
	old := parseCertificate(certificate)
	return old != nil && slices.ContainsFunc(v.Draws, func(d Draw) bool {
		c := parseCertificate(d.Value)
		return c != nil && c.Subject.String() == old.Subject.String() && c.Issuer.String() == old.Issuer.String()
	})
}

var pemBlock = regexp.MustCompile(`(?s)-----BEGIN [A-Z0-9 ]+-----.*?-----END [A-Z0-9 ]+-----`)

// PEMBlocks returns the blocks in a text, without their indentation.
func PEMBlocks(text string) (blocks []string) {
	for _, block := range pemBlock.FindAllString(text, -1) {
		var plain strings.Builder
		for line := range strings.Lines(block) {
			plain.WriteString(strings.TrimSpace(line) + "\n")
		}
		blocks = append(blocks, plain.String())
	}
	return blocks
}

func parseCertificate(text string) *x509.Certificate {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes) // nil for what is no certificate
	return certificate
}

// suits reports whether a live certificate is for the names that a call asks for.
func suits(certificate *x509.Certificate, call render.Call) bool {
	if strings.HasPrefix(call.Function, "genCA") {
		return certificate.IsCA
	}
	names, _ := call.Args[2].([]any)
	addresses, _ := call.Args[1].([]any)
	return !certificate.IsCA && certificate.Subject.CommonName == call.Args[0] && len(certificate.IPAddresses) == len(addresses) &&
		fmt.Sprint(certificate.DNSNames) == fmt.Sprint(names)
}
