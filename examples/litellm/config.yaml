# LiteLLM with its Presidio guardrail, and leakbench's stand-in provider as every model's upstream.
model_list:
  - model_name: gpt-4o-mini
    litellm_params:
      model: openai/gpt-4o-mini
      api_base: os.environ/PROVIDER_V1_URL
      api_key: unused
  - model_name: text-embedding-3-small
    litellm_params:
      model: openai/text-embedding-3-small
      api_base: os.environ/PROVIDER_V1_URL
      api_key: unused
  - model_name: claude-sonnet-5-5
    litellm_params:
      model: anthropic/claude-sonnet-5-5
      api_base: os.environ/PROVIDER_URL
      api_key: unused
  - model_name: gemini-flash-latest
    litellm_params:
      model: gemini/gemini-flash-latest
      api_base: os.environ/PROVIDER_URL
      api_key: unused

guardrails:
  - guardrail_name: presidio
    litellm_params:
      guardrail: presidio
      mode: pre_call
      default_on: true
      # Numbered tokens, which are restored in the reply.
      output_parse_pii: true
      # The default, `both`, masks the reply too, and so masks again what was just restored.
      presidio_filter_scope: input
      # Presidio also finds URLs inside an e-mail address, and LiteLLM garbles spans that overlap.
      pii_entities_config:
        PERSON: MASK
        EMAIL_ADDRESS: MASK
        PHONE_NUMBER: MASK
        US_SSN: MASK
        CREDIT_CARD: MASK
        IBAN_CODE: MASK
        IP_ADDRESS: MASK
