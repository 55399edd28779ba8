package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

const (
	certificateFile   = "server.crt"
	keyFile           = "server.key"
	tokenFile         = "tokens.csv"
	authenticatorFile = "authenticator.yaml"
)

func (c *ControlPlane) writeCredentials() error {
	certificate, key, err := LoopbackCertificate()
	if err != nil {
		return err
	}
	c.CA, c.token = certificate, rand.Text()
	return errors.Join(
		os.WriteFile(c.path(certificateFile), certificate, 0o600),
		os.WriteFile(c.path(keyFile), key, 0o600),
		os.WriteFile(c.path(tokenFile), []byte(c.token+",admin,admin,system:masters\n"), 0o600),
		WriteKubeconfig(c.Kubeconfig(), c.RESTConfig()),
		WriteKubeconfig(c.path(authenticatorFile), &rest.Config{Host: c.authenticator.URL}),
	)
}

// LoopbackCertificate returns, as PEM, a certificate for 127.0.0.1 that is its
// own authority and serves both ends of a connection, and its key.
func LoopbackCertificate() (certificatePEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "tenon-sandbox"},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
		IsCA:                  true,
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		DNSNames:              []string{"localhost"},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), keyPEM, err
}

// WriteKubeconfig writes a self-contained kubeconfig with one context, "sandbox".
func WriteKubeconfig(path string, config *rest.Config) error {
	const name = "sandbox"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
