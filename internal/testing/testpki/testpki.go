// Package testpki issues the throw-away certificates that test servers and users need.
package testpki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// Pair is a certificate and its key, as PEM.
type Pair struct{ Cert, Key []byte }

// TLS returns the pair as a server's configuration.
func (p Pair) TLS() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(p.Cert, p.Key))}}
}

// CA is a self-signed authority.
type CA struct {
	Pair
	template *x509.Certificate
	key      *ecdsa.PrivateKey
}

// NewCA makes an authority with a fresh key.
func NewCA() *CA {
	ca := &CA{key: newKey(), template: &x509.Certificate{
		Subject:               pkix.Name{CommonName: "kx test authority"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}}
	ca.Pair = ca.sign(ca.template, ca.key)
	return ca
}

// Server issues a certificate for 127.0.0.1 and the given DNS names.
func (ca *CA) Server(names ...string) Pair {
	return ca.sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "kx test server"},
		DNSNames:    names,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, newKey())
}

// Client issues a certificate that Kubernetes reads as that user and those groups.
func (ca *CA) Client(user string, groups ...string) Pair {
	return ca.sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, newKey())
}

func (ca *CA) sign(template *x509.Certificate, key *ecdsa.PrivateKey) Pair {
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().AddDate(0, 1, 0)
	cert := must(x509.CreateCertificate(rand.Reader, template, ca.template, key.Public(), ca.key))
	return Pair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(key))}),
	}
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

// must is for calls whose every input is fixed in this file.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
