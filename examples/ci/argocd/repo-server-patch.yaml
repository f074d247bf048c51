# kubectl -n argocd patch deployment argocd-repo-server --patch-file repo-server-patch.yaml
spec:
  template:
    spec:
      containers:
        - name: kx
          image: registry.example.com/kx-argocd:1
          command: [/var/run/argocd/argocd-cmp-server]
          securityContext:
            runAsNonRoot: true
            runAsUser: 999
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: var-files, mountPath: /var/run/argocd}
            - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
            - {name: kx-tmp, mountPath: /tmp}
      volumes:
        - {name: kx-tmp, emptyDir: {}}
