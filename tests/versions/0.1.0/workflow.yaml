callsheet: 1
name: Support triage
inputs:
  customer: {label: Customer name, default: the customer}
models:
  main: {connection: sample, model: scripted, temperature: 0.2}
nodes:
  triage:
    name: Triage 受付
    instructions: You are triage. Work out what {{ customer }} needs.
    handoffs:
    - {to: billing, when: refunds and invoices}
  billing:
    instructions: You are billing.
    calls: [word_count]
    gate:
      python: |
        def main(output):
            return 1
    then:
    - {to: approve, if: '"refund" in output.lower()'}
  word_count:
    kind: python
    code: |
      def main(text: str) -> int:
          return len(text.split())
  approve:
    kind: person
    ask: Send this reply?
