package main

import (
	"context"
	"crypto/tls"
	"net/http"
	"os"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"

	"github.com/cert-manager/cert-manager/internal/webhook"
	"github.com/cert-manager/cert-manager/pkg/webhook/admission"
	"github.com/cert-manager/cert-manager/pkg/webhook/options"
)

// runWebhook serves cert-manager's handlers and certificates at --listen. Its own server would listen on every
// interface of the machine.
func runWebhook(ctx context.Context, flags *pflag.FlagSet, args []string) error {
	config, err := options.NewWebhookConfiguration()
	if err != nil {
		return err
	}
	options.AddConfigFlags(flags, config)
	address := flags.String("listen", "127.0.0.1:10250", "")
	if err := flags.Parse(args); err != nil {
		return err
	}
	config.KubeConfig = os.Getenv("KUBECONFIG")
	parts, err := webhook.NewCertManagerWebhookServer(klog.Background(), *config)
	if err != nil {
		return err
	}
	handlers := http.NewServeMux()
	handlers.Handle("/mutate", admission.NewCustomMutationWebhook(parts.MutationWebhook))
	handlers.Handle("/validate", admission.NewCustomValidationWebhook(parts.ResourceScheme, parts.ValidationWebhook))
	server := &http.Server{
		Addr: *address, Handler: handlers, ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{GetCertificate: parts.CertificateSource.GetCertificate},
	}
	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error { return parts.CertificateSource.Start(ctx) })
	running.Go(func() error { return server.ListenAndServeTLS("", "") })
	<-ctx.Done()
	server.Close()
	return running.Wait()
}
