// Starts Swagger UI, without the validator that it would call on another host.

SwaggerUIBundle({ url: "openapi.json", dom_id: "#api", deepLinking: true, validatorUrl: null });
