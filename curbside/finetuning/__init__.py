"""LoRA and full fine-tuning of a panel member, on peft and TRL. It needs the `finetune` extra."""
