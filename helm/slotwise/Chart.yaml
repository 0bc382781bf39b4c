apiVersion: v2
name: slotwise
description: Keeps a surgical waiting list booked, with patients' consent, while their conditions change.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
keywords: [scheduling, healthcare, kafka]
